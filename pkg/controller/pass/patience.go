package pass

import "time"

// Patience is how long a status waits for the other controllers to finish with its object.
// They normally take milliseconds, so one edit costs one status write and no conflict.
const Patience = 2 * time.Second
