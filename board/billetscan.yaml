# One head like the papers' on a USB serial port. Check a file with `billetscan check FILE`.
# A key's suffix is its unit. Relative paths start at this file. The keys are in docs/configuration.md and heads.md.

heads: # one to four; the PLC knows them by their place in this list, from 1
  - name: top
    type: serial
    port: /dev/ttyACM0
    baud: unlimited # a USB device or a pty; for a UART, its rate in bit/s
    points: 512
    dx_mm: 0.1 # between points
    dy_mm: 0.7 # between profiles
    rate_hz: 2600 # profiles a second at full line speed
    height_step_mm: 0.005 # one count of a 16-bit height
    encoder_step_mm: 0.01 # one count of the encoder
    reflectance: false # whether the frames carry it
    offset_mm: 0 # downstream of the line's reference point
    timeout_s: 0.5 # a head that is silent for longer has failed

tracking:
  min_spacing_mm: 500 # a shorter gap is a blind stretch of one billet
  patch_width_mm: 5 # glare or a dropout up to this size only lowers the coverage
  patch_length_mm: 30

recipes: # what counts as a flaw, by product
  standard:
    model: default # a shipped model, or a path such as models/our-mill.json
    min_depth_mm: 1.0
    min_length_mm: 3.0
    # With one head and no billet present from the PLC, a billet is good only within such a range:
    # billet_length: {min_mm: 9950, max_mm: 10050}
  rebar:
    min_depth_mm: 2.0
    min_length_mm: 10.0
active_recipe: standard

plc:
  address: 127.0.0.1 # to let a PLC in, this box's address on the PLC's network
  port: 5020 # the standard port, 502, needs root or CAP_NET_BIND_SERVICE
  clients: [] # who may connect besides this box, as in [192.168.0.10, 192.168.1.0/24]
  piece_id_byte_order: high_first # low_first if the piece id H17-3 arrives as 1H-7
  piece_id_format: zero_terminated # or siemens_string, which starts with two length bytes

marks: # how a flaw becomes a length to paint
  margin_mm: 0 # added at both ends
  slip_percent: 0 # likewise, of the distance from the head end
  min_length_mm: 0 # the shortest mark that the gun can make
  merge_distance_mm: 0 # marks that are closer become one
  # gun_distance_mm: 1500 # from the reference point; a mark that gets there unacknowledged is flagged
  shadow: false # true inspects and records, but tells the PLC nothing

journal:
  max_mb: 2000 # the oldest records make room

panel: # the operator's web page; `billetscan password` lets it change things
  address: 127.0.0.1 # to let browsers in, this box's address on their network
  port: 8080

state_dir: /var/lib/billetscan # holds the alarm queue and the journal
