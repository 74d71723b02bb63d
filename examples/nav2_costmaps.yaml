# Merge into your Nav2 parameters. See docs/nav2.md.
# The local costmap reads the lidar itself: the robot must stop for a person, whatever this node does or fails to do.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: lidar
        lidar:
          topic: /ouster/points
          data_type: PointCloud2
          marking: true
          clearing: true
          min_obstacle_height: 0.08
          max_obstacle_height: 2.0
          obstacle_min_range: 0.6
          obstacle_max_range: 5.0
          raytrace_max_range: 6.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# The global costmap is marked by what stays put, and cleared by every ray.
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_subscribe_transient_local: true
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: lasting lidar
        lasting:
          topic: /remaining_points
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.08
          max_obstacle_height: 2.0
          obstacle_min_range: 0.6
          obstacle_max_range: 10.0
        lidar:
          topic: /ouster/points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.2
          max_obstacle_height: 2.0
          raytrace_max_range: 12.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
