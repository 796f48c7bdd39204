region: virginia
data_dir: data/virginia
listen:
  http: 127.0.0.1:7100
  link: 127.0.0.1:7300
peers:
  frankfurt: 127.0.0.1:7301
