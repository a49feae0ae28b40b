package pass

import "time"

// Patience is how long the write of a status waits for the other controllers to finish with the
// object. The others normally take milliseconds, so one edit costs one status write and no conflict.
const Patience = 2 * time.Second
