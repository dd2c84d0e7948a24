"""The demo's measurements. The same code runs on stock and on the fork."""
