erne_layer(connector/fake USES api format)
