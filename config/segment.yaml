# The node's parameters, at their defaults. Copy this file and pass it as params_file:=...
# A launch argument of the same name overrides it. docs/node.md and `ros2 param describe` explain each parameter.
/**/fs_pcseg:
  ros__parameters:
    input: points              # A PointCloud2 topic, or a list such as [/camera/points, /ouster/points].
    input_reliability: auto    # One of auto, reliable and best_effort.
    model: default             # One of default, scat, capsule, attmpti and protonet, or a checkpoint's path.
    device: auto               # One of auto, cpu, cuda and cuda:N.
    image_model: ""            # A folder from `fs-pcseg download --to`. If empty, the Hugging Face cache is read.
    store: ""                  # The examples' folder. If empty, it is $ROS_HOME/fs_pcseg/<namespace>.
    allow_repointing: false    # True lets store, model and image_model be changed at run time.
    fixed_frame: ""            # A TF frame with z up. If empty, odom, map or base_link is used where TF has one.
    tf_timeout: 0.2            # The longest wait for a transform, in seconds.
    voxel_size: 0.0            # In metres. 0 chooses it from the scene and from the examples.
    min_range: 0.0             # Nearer points are ignored. It is in metres.
    max_range: 0.0             # Farther points are ignored. 0 means no limit.
    crop_min: [0.0, 0.0, 0.0]  # Points outside this box are ignored. If its corners are equal, nothing is cropped.
    crop_max: [0.0, 0.0, 0.0]
    crop_frame: ""             # The crop box's TF frame. If empty, each cloud's own is used.
    crop_negative: false       # True ignores the points inside the box instead.
    accumulate_frames: 1       # The number of sweeps that are merged. More than 1 needs fixed_frame.
    key_frames: auto           # With all, the model labels every frame that is published, and none is carried.
    object_map: true           # False keeps no map, so the node rests while no output has a subscriber.
    min_confidence: 0.0        # A point whose class is less probable than this is background.
    filter_classes: [""]       # These classes go to selected_points, and all other points to remaining_points.
    teach_class: ""            # While this names a class, each click in RViz adds an example of it.
    teach_negative: false      # True makes those clicks corrections.
    teach_specific: false      # True makes them teach one specific object, and not its kind.
    teach_timeout: 60.0        # The three above are reset after so many seconds without a click.
    autostart: true            # False leaves configuring and activating to a lifecycle manager.
