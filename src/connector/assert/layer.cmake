erne_layer(connector/assert USES api format)
