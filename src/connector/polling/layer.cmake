erne_layer(connector/polling USES api)
