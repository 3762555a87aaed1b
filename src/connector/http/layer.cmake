erne_layer(connector/http USES api format transfer)
