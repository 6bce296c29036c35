# Runs the quick start's S3 server. Only its S3 gateway asks for credentials, so the rest listens on loopback.
weed_shell() { timeout 20 weed shell -master=127.0.0.1:7101.7102 2>/dev/null; }

# Once the server is up, this makes every write sync to disk, and creates the bucket.
(
  while kill -0 $$ && ! echo s3.bucket.list | weed_shell | grep -q barcast; do
    sleep 1
    echo 'fs.configure -locationPrefix=/buckets/ -fsync -volumeGrowthCount=1 -apply' | weed_shell | grep -q fsync &&
      echo 's3.bucket.create -name barcast' | weed_shell
  done
) &

exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
  -master.port=7101 -master.port.grpc=7102 -master.volumeSizeLimitMB=256 \
  -volume.port=7103 -volume.port.grpc=7104 -volume.max=0 \
  -filer.port=7105 -filer.port.grpc=7106 \
  -s3 -s3.ip.bind=0.0.0.0 -s3.port=9000 -s3.port.grpc=7107 -s3.port.iceberg=0
