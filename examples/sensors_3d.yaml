# Put this into a MoveIt configuration's config/ folder. See docs/moveit.md.
# The octomap reads the camera itself, so that no wrong label can hide an obstacle from the planner.
sensors:
  - camera
camera:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /camera/camera/depth/color/points
  max_range: 2.0
  point_subsample: 1
  # Points within so many metres of the robot or of a collision object are kept out of the octomap.
  padding_offset: 0.03
  padding_scale: 1.0
  max_update_rate: 2.0
  filtered_cloud_topic: filtered_cloud
