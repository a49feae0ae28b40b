export CGO_ENABLED := 0
# Property tests are seeded. RAPID_SEED=0 picks a random seed.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE ?= true

GOLANGCI_LINT_VERSION := 2.12.2
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/laminate
GOLANGCI_LINT := $(or $(shell command -v golangci-lint),$(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint)
FLUX_VERSION := 2.8.8
FLUX := $(or $(shell command -v flux),$(TOOLS)/flux-$(FLUX_VERSION)/bin/flux)
PROMTOOL := $(or $(shell command -v promtool),$(TOOLS)/prometheus/usr/bin/promtool)

# Every build tag that hides a test from `make test`, for vet. .golangci.yml lists them too.
TAGS := clients,corpus,integrations,node,soak,upgrade
# Tests run the binaries in bin/, so each is linked once.
GO_TEST := LAMINATE_BIN="$(CURDIR)/bin" go test
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

BENCH ?= .
PKG ?= ./...
SEED ?= 1
SEEDS ?= 20
OPERATIONS ?= 500
FAULTS ?= 50
SOAK_FLAGS = -seed $(SEED) -seeds $(SEEDS) -operations $(OPERATIONS) -faults $(FAULTS)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# The commit of the latest release, which names its folder in test/upgrade/testdata. .ci/run reads this line.
RELEASE := ce6d943
RELEASE_BIN ?= $(TOOLS)/release-$(RELEASE)/bin
RELEASE_FLAGS = -release '$(RELEASE)' -release-bin '$(abspath $(RELEASE_BIN))'

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build every command into bin/
	go build -ldflags=-w -o bin/ ./cmd/...
	ln -sf laminate bin/kubectl-laminate
	ln -sf laminate bin/kubectl_complete-laminate

.PHONY: dist
dist: ## Build the archives, their checksums and the image into dist/ (PLATFORMS=linux/amd64 narrows them)
	go run ./pkg/dev/release/publish -version '$(VERSION)' -platforms '$(PLATFORMS)'

.PHONY: push
push: ## Build the image and publish it as IMAGE=REGISTRY/REPOSITORY:TAG
	@test -n '$(IMAGE)' || { echo 'usage: make push IMAGE=REGISTRY/REPOSITORY:TAG' >&2; exit 2; }
	@go run ./pkg/dev/release/publish -version '$(VERSION)' -platforms '$(PLATFORMS)' -push '$(IMAGE)'

.PHONY: demo
demo: build ## Run a short story on a local cluster, then clean up
	@bin/sandbox demo

.PHONY: sandbox
sandbox: build ## Run a local cluster for your own kubectl, until Ctrl-C
	@exec bin/sandbox up

.PHONY: test
test: build ## Run the tests, on a real API server (PKG=./test/config narrows them)
	$(GO_TEST) -timeout 20m $(PKG)

.PHONY: test-integrations
test-integrations: build $(FLUX) $(PROMTOOL) ## Test the alerts with promtool, and the GitOps files with Flux, CEL and Lua
	FLUX="$(FLUX)" PROMTOOL="$(PROMTOOL)" $(GO_TEST) -count 1 -tags integrations -run Integration ./test/install

.PHONY: test-corpus
test-corpus: build ## Render every manifest under CORPUS=DIR
	@test -d "$(CORPUS)" || { echo 'usage: make test-corpus CORPUS=DIR' >&2; exit 2; }
	CORPUS="$$(cd "$(CORPUS)" && pwd)" $(GO_TEST) -count 1 -tags corpus ./test/corpus

.PHONY: test-clients
test-clients: build ## Run Debian's skopeo and Ignition on what Laminate writes; installs them, and needs root or sudo
	@command -v apt-get >/dev/null || { echo 'make test-clients needs Debian, for its packages skopeo and ignition' >&2; exit 2; }
	@command -v skopeo >/dev/null && test -x /usr/lib/dracut/modules.d/30ignition/ignition || \
	{ $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq --yes --no-install-recommends skopeo ignition; }
	$(GO_TEST) -count 1 -tags clients $(if $(SUDO),-exec 'sudo --preserve-env env "PATH=$(PATH)"') ./test/clients

.PHONY: test-upgrade
test-upgrade: $(RELEASE_BIN)/laminate build ## Upgrade from the latest release's programs (RELEASE_BIN=DIR has them)
	$(GO_TEST) -count 1 -tags upgrade -run '^TestUpgrade' ./test/upgrade $(RELEASE_FLAGS)

.PHONY: record-release
record-release: $(RELEASE_BIN)/laminate ## Have the programs of RELEASE=COMMIT write their fixtures in test/upgrade
	go test -count 1 -tags upgrade -run '^TestRecord$$' ./test/upgrade $(RELEASE_FLAGS) -record

.PHONY: test-node
test-node: build ## Run the agent on a real node in a VM; slow (RUN=MaxPods narrows the cases)
	$(GO_TEST) -v -count 1 -p 1 -timeout 3h -tags node -run '$(RUN)' ./test/node ./test/node/install

.PHONY: soak
soak: build ## Run a random admin under faults (SEED=1 SEEDS=20, and for each seed OPERATIONS=500 FAULTS=50)
	$(GO_TEST) -v -count 1 -timeout 24h ./test/soak $(SOAK_FLAGS)

.PHONY: soak-mutants
soak-mutants: build ## Check that the soak catches three planted bugs (MUTANT=stale-suffix narrows them)
	@MUTANT='$(MUTANT)' test/soak/mutants/run.sh $(SOAK_FLAGS)

.PHONY: bench-node
bench-node: build ## Time a maxPods edit on that node, beside a drain and reboot
	$(GO_TEST) -timeout 1h -tags node -run '^$$' -bench . -benchtime 1x ./test/node

.PHONY: bench
bench: build ## Run the benchmarks (BENCH=Edit narrows them)
	$(GO_TEST) -p 1 -timeout 60m -run '^$$' -bench '$(BENCH)' -benchtime 1x ./test/bench/... ./pkg/config/evaluate

.PHONY: generate
generate: ## Regenerate the deep-copy code, and the CRDs, role and pools in install/
	go generate ./...

.PHONY: verify
verify: ## Check formatting, vet, and that generated files are current
	@unformatted=$$(gofmt -l $(wildcard cmd pkg install templates test)) || exit; \
	test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet -tags $(TAGS) ./...
	@sums() { find $(wildcard pkg install) -type f -exec cksum {} + | sort; }; \
	before=$$(sums) && go generate ./... && test "$$before" = "$$(sums)" || \
	{ echo 'generated files were stale; review and commit what `make generate` changed' >&2; exit 1; }

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run the checks of test/style and golangci-lint, installing that if it is not on PATH
	go test ./test/style
	$(GOLANGCI_LINT) run $(PKG)

$(TOOLS)/golangci-lint-%/bin/golangci-lint:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(TOOLS)/golangci-lint-$*" --override-channels --channel conda-forge golangci-lint=$*; \
	else \
		GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*; \
	fi

$(TOOLS)/flux-%/bin/flux:
	@command -v micromamba >/dev/null || { echo 'put flux on PATH, or install micromamba' >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(TOOLS)/flux-$*" --override-channels --channel conda-forge flux=$*

# bin/ gets its name last, so that a build that was cut short is done again.
$(TOOLS)/release-%/bin/laminate:
	@git cat-file -e '$*^{commit}' 2>/dev/null || { echo 'the history of this clone lacks the release $*;' \
		'run `git fetch --unshallow`, or name a directory with its programs in RELEASE_BIN' >&2; exit 1; }
	rm -rf "$(TOOLS)/release-$*" && mkdir -p "$(TOOLS)/release-$*/src"
	git archive '$*' | tar -x -C "$(TOOLS)/release-$*/src"
	cd "$(TOOLS)/release-$*/src" && go build -buildvcs=false -ldflags=-w -o built/ ./cmd/laminate*
	cd "$(TOOLS)/release-$*" && mv src/built bin && rm -rf src

# Unpacked and not installed, since the package would start a server.
$(TOOLS)/prometheus/usr/bin/promtool:
	@command -v apt-get >/dev/null || { echo 'put promtool on PATH' >&2; exit 1; }
	mkdir -p "$(TOOLS)/prometheus" && cd "$(TOOLS)/prometheus" && \
	{ apt-get download promtool 2>/dev/null || apt-get download prometheus; } && dpkg-deb --extract *.deb . && rm *.deb
