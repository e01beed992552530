# What a worker on a card has. Its migration, like every other pod, keeps the small image and the CPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: on-a-card
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}  # an extra pod would wait for ever for a spare card
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: sightword
          image: sightword-gpu
          env:
            - {name: SIGHTWORD_DEVICE, value: cuda}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}  # where GKE mounts the driver
            - {name: CUDA_CACHE_PATH, value: /cache/cuda}  # the user has no home
          resources:
            limits: {nvidia.com/gpu: 1}
