berth_library(hcl
  SOURCES body_check.cpp budget.cpp calls.cpp convert.cpp dynamic.cpp environment.cpp evaluator.cpp
          expression_parser.cpp function.cpp hcl1.cpp hcl1_parser.cpp json_parser.cpp locals.cpp number.cpp
          parser.cpp references.cpp scanner.cpp scope.cpp source.cpp syntax.cpp template_parser.cpp type.cpp
          type_syntax.cpp unicode.cpp value.cpp value_json.cpp variables.cpp walker.cpp
          functions/calendar.cpp functions/collections.cpp functions/crypto.cpp functions/encoding.cpp
          functions/files.cpp functions/format.cpp functions/network.cpp functions/numbers.cpp
          functions/regex.cpp functions/strings.cpp functions/yaml_decode.cpp functions/yaml_encode.cpp
  USES base
  PRIVATE_USES Boost::headers OpenSSL::Crypto deps::crypt deps::re2 deps::utf8proc deps::yaml-cpp)
