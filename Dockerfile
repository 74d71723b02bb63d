# docker build -t fs_pcseg_ros .
# docker run --rm -it --gpus all --network host --ipc host --user "$(id -u):$(id -g)" \
#   -v fs_pcseg:/data -e ROS_HOME=/data fs_pcseg_ros input:=/camera/points
#
# Run it as the user who runs the other nodes. Between users, Fast DDS lists the topics but delivers no messages.
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]

COPY package.xml /ws/src/fs_pcseg_ros/
RUN apt-get update && rosdep update && rosdep install --from-paths /ws/src --ignore-src -y && rm -rf /var/lib/apt/lists/*

# The image must work for any user id, which has neither a home nor a name here. torch asks for a name.
ENV HF_HOME=/opt/huggingface TRITON_CACHE_DIR=/tmp/triton USER=fs_pcseg
COPY . /ws/src/fs_pcseg_ros
# install.sh only warns if it cannot download the image model, and an image without it should not build.
RUN source /opt/ros/jazzy/setup.bash && /ws/src/fs_pcseg_ros/install.sh --no-cache-dir \
    && source /ws/install/setup.bash && fs-pcseg download \
    && chmod -R a+rX "$HF_HOME" && install -d -m 1777 /data

# On SIGTERM, `ros2 launch` exits at once. The node would be killed, and leave its shared memory in the host's /dev/shm.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec ros2 launch --noninteractive fs_pcseg_ros segment.launch.py \"$@\"", "--"]
