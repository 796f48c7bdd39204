package keyspace

// Delays is the one key that says what settled late in this region. It differs between regions, and only trimming reads it.
const Delays Space = 'd'
