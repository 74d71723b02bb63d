# fs_pcseg_ros for a RealSense on an arm. See docs/moveit.md.
/**/fs_pcseg:
  ros__parameters:
    input: /camera/camera/depth/color/points
    fixed_frame: base_link    # A camera on a wrist looks every way, so "up" has to come from TF.
    min_range: 0.2            # This leaves out the gripper.
    max_range: 1.5            # This leaves out the room behind the table.
    filter_classes: [mug]
