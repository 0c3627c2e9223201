#include "model/root_key.hpp"
#include "model/signed_identity.hpp"
#include "model/variable.hpp"

namespace berth {

BERTH_DEFINE_JSON(RootKey);
BERTH_DEFINE_JSON(SignIdentitiesReply);
BERTH_DEFINE_JSON(SignIdentitiesRequest);
BERTH_DEFINE_JSON(Variable);
BERTH_DEFINE_JSON(VariableStub);

}  // namespace berth
