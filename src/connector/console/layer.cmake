erne_layer(connector/console USES api format)
