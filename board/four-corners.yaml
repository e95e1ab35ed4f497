# Four GigE Vision heads, one on each corner, all wired to one encoder. docs/heads.md explains each key.
# The feature names are those of the GenICam standard; check them against your head with arv-tool-0.8.

heads:
  - name: top-left
    type: gige
    address: 192.168.10.11
    chunks: sick # or at: how the head sends each profile's encoder count
    trigger: free # or encoder, if the head takes no profiles while the line stands
    points: 512
    dx_mm: 0.1
    dy_mm: 0.7
    rate_hz: 2600
    encoder_step_mm: 0.01
    offset_mm: 0 # downstream of the line's reference point
    min_height_mm: 20 # anything lower is the conveyor
    features: # set in this order, on every connection
      - PixelFormat: Coord3D_C16
      - ExposureTime: 150

  - name: top-right
    type: gige
    address: 192.168.10.12
    chunks: sick
    points: 512
    dx_mm: 0.1
    dy_mm: 0.7
    rate_hz: 2600
    encoder_step_mm: 0.01
    offset_mm: 150
    min_height_mm: 20
    features:
      - PixelFormat: Coord3D_C16
      - ExposureTime: 150

  - name: bottom-right
    type: gige
    address: 192.168.10.13
    chunks: sick
    points: 512
    dx_mm: 0.1
    dy_mm: 0.7
    rate_hz: 2600
    encoder_step_mm: 0.01
    offset_mm: 300
    min_height_mm: 20
    features:
      - PixelFormat: Coord3D_C16
      - ExposureTime: 150

  - name: bottom-left
    type: gige
    address: 192.168.10.14
    chunks: sick
    points: 512
    dx_mm: 0.1
    dy_mm: 0.7
    rate_hz: 2600
    encoder_step_mm: 0.01
    offset_mm: 450
    min_height_mm: 20
    features:
      - PixelFormat: Coord3D_C16
      - ExposureTime: 150
