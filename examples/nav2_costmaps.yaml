# Merge this into your Nav2 parameters. See docs/nav2.md.
# It leaves your local costmap as it is: the robot must stop for a person, whatever this node does or fails to do.
global_costmap:
  global_costmap:
    ros__parameters:
      # lasting_layer takes the place of obstacle_layer. Keep any other layers that you have.
      plugins: [static_layer, lasting_layer, inflation_layer]
      lasting_layer:
        # An ObstacleLayer clears in 2D, so a ray that passes over a low obstacle would erase it.
        plugin: nav2_costmap_2d::VoxelLayer
        # These 16 voxels, the most that Nav2 allows, span 2 m. The lidar must be within them, or nothing is cleared.
        origin_z: 0.0
        z_resolution: 0.125
        z_voxels: 16
        max_obstacle_height: 2.0
        observation_sources: lasting lidar
        # Only what stays put marks the costmap.
        lasting:
          topic: /remaining_points
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.08
          max_obstacle_height: 2.0
          obstacle_min_range: 0.6
          obstacle_max_range: 10.0
        # Every ray of the lidar clears it, whatever its label and wherever it ends.
        lidar:
          topic: /ouster/points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 20.0
          # Nothing nearer than obstacle_min_range is marked again, so nothing there may be cleared.
          raytrace_min_range: 0.6
          raytrace_max_range: 12.0
