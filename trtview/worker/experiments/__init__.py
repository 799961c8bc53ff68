"""What runs between the blocks on request."""
