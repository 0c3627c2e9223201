berth_library(client USES acl base csi drivers model protocol runtime tmpl volumes PRIVATE_USES hcl OpenSSL::Crypto)
