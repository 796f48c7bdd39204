region: sao-paulo
data_dir: data
listen:
  http: 127.0.0.1:7100
  link: 127.0.0.1:7300
