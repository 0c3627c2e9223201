{{ with nomadVar "a@b" }}{{ .k }}{{ .Tuples }}{{ .Metadata.CreateTime }}{{ toYAML .Parent }}{{ end }}{{ (secret "a?version=1").Data }}{{ pkiCert "a" "b=c" }}
===
{"Items":{"k":"v"},"CreateTime":5,"data":{"n":1,"certificate":"-----BEGIN CERTIFICATE-----x-----END CERTIFICATE-----"}}
