# For a MoveIt configuration's config/. The octomap gets everything but the mugs, so the gripper may touch those.
sensors:
  - without_targets
without_targets:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /remaining_points
  max_range: 2.0
  point_subsample: 1
  padding_offset: 0.05
  padding_scale: 1.0
  max_update_rate: 2.0
  filtered_cloud_topic: filtered_cloud
