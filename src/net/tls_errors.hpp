#pragma once

#include <string>
#include <system_error>

#include "base/result.hpp"

struct ssl_st;
struct x509_store_ctx_st;

// OpenSSL's errors, in words that say what to put right.
namespace berth::net {

// Empties the thread's queue of errors, whose rest would be blamed on the next connection.
std::error_code take_error();

// A verify callback that changes no verdict. It keeps what handshake_error() says of a refused certificate.
int note_distrust(int trusted, x509_store_ctx_st* chain);

Error handshake_error(ssl_st* ssl, std::error_code cause);

// For a message. The error may be a socket's or one of take_error().
std::string words_of(std::error_code error);

}  // namespace berth::net
