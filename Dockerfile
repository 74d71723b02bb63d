# docker build -t fs_pcseg_ros .
# docker run --rm -it --gpus all --network host --ipc host -v fs_pcseg:/root/.ros fs_pcseg_ros input:=/camera/points
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]

COPY package.xml /ws/src/fs_pcseg_ros/
RUN apt-get update && rosdep update && rosdep install --from-paths /ws/src --ignore-src -y && rm -rf /var/lib/apt/lists/*

COPY . /ws/src/fs_pcseg_ros
RUN source /opt/ros/jazzy/setup.bash && /ws/src/fs_pcseg_ros/install.sh --no-cache-dir \
    && source /ws/install/setup.bash && fs-pcseg download

ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec ros2 launch fs_pcseg_ros segment.launch.py \"$@\"", "--"]
