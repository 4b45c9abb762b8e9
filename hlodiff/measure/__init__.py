"""What a module holds and costs, and where its instructions came from."""
