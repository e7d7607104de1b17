"""What a repository needs, and what decides its tests. It reads files, and runs none of them."""
