erne_layer(connector/socket USES api format)
