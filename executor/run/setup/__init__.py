"""What set-up needs: detection, its network and secrets, and the store that keeps its files."""
