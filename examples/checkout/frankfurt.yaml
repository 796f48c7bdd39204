region: frankfurt
data_dir: data/frankfurt
listen:
  http: 127.0.0.1:7101
  link: 127.0.0.1:7301
peers:
  virginia: 127.0.0.1:7300
