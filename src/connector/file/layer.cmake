erne_layer(connector/file USES api format storage/s3 LINKS re2::re2 absl::time)
