package limits

// HeardMessages is how many message ids a session remembers, to drop a message that a failover repeats.
const HeardMessages = 4096
