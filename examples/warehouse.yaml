# fs_pcseg_ros for a lidar on a mobile base. See docs/nav2.md.
/**/fs_pcseg:
  ros__parameters:
    input: /ouster/points     # A Livox publishes /livox/lidar.
    fixed_frame: odom
    max_range: 25.0
    crop_frame: base_link     # This box leaves out the robot's own body.
    crop_min: [-0.5, -0.4, -0.1]
    crop_max: [0.5, 0.4, 1.2]
    crop_negative: true
    accumulate_frames: 1      # A Livox needs 3 to 5.
    filter_classes: [person, pallet]
