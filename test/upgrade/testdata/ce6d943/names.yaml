# What `laminate render` names the configs of each set of manifests.
# Recorded from the programs of ce6d943. Do not edit.
- manifests:
  - pools
  names:
    edge: rendered-edge-4fc1cf68fd8cdb8ff7b2e032d1b7bbbb
    infra: rendered-infra-4fc1cf68fd8cdb8ff7b2e032d1b7bbbb
    master: rendered-master-4fc1cf68fd8cdb8ff7b2e032d1b7bbbb
    worker: rendered-worker-4fc1cf68fd8cdb8ff7b2e032d1b7bbbb
- manifests:
  - pools
  - base
  names:
    edge: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    infra: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
- manifests:
  - pools
  - base
  - chrony
  names:
    edge: rendered-edge-d81c95083edb37c98f1f3a222939e73d
    infra: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-f58fe947e1c9b6ba3cd9cbf278916ed2
- manifests:
  - pools
  - base
  - infra
  names:
    edge: rendered-edge-3c65f5a7890fd42123d67d3d06a1153b
    infra: rendered-infra-2fbc33d74a097ce7b8184b2d5d1a55b2
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-d291ea25bef8acac2c0d8a59bc1331b8
- manifests:
  - pools
  - base
  - names-only
  names:
    edge: rendered-edge-b58ee63a288f919cc31143c9839a8e7d
    infra: rendered-infra-bd2491621bb7d66efbec27243391176c
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-742616da8c67720cc78e6d817caac8dc
- manifests:
  - pools
  - base
  - reboot
  names:
    edge: rendered-edge-e6ed36bef78d7648a50f3475435ececd
    infra: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-1e5454b7fa13e2cc3c5a57da019c9039
- manifests:
  - pools
  - base
  - services
  names:
    edge: rendered-edge-810188f256b74d8880978a57e7860b84
    infra: rendered-infra-858abe7769f0b295e1d2ccb9b3e86f71
    master: rendered-master-af33ba156bd0991eafa6f85630e003ae
    worker: rendered-worker-14e29565e170792263046e26191c0f04
