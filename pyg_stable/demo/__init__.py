"""`pyg-stable demo`: each fault, on stock PyG and on the fork."""
