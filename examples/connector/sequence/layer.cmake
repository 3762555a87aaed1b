erne_layer(connector/sequence USES api)
