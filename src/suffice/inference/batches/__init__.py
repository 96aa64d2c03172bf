"""Many fits of one model: the path that groups, the bootstrap and studies share."""
