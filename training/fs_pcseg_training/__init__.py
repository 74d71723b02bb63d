"""Training for fs_pcseg_ros. The node never imports this package."""
