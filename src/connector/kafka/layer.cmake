erne_layer(connector/kafka USES api format LINKS ${RDKAFKA} OpenSSL::Crypto)
