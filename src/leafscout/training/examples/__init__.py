"""The images that networks train on, and the shards that hold them."""
