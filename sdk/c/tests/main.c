// The C API as a game uses it, against a real server. scripts/test-sdk builds and runs it.

#include <stdio.h>

#include "cases.h"
#include "check.h"

// Games that were compiled for ABI 1 depend on these sizes, on 64-bit systems.
_Static_assert(TW_ABI_VERSION == 1, "record the new sizes below");
_Static_assert(sizeof(TwLogin) == 120 && sizeof(TwJoin) == 128 && sizeof(TwBuffer) == 24, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwStatus) == 104 && sizeof(TwStats) == 128 && sizeof(TwEvent) == 64, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwEntity) == 96 && sizeof(TwPlayer) == 32 && sizeof(TwStep) == 32, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwInput) == 64 && sizeof(TwBody) == 672 && sizeof(TwPredictedStep) == 48, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwRelayEmit) == 32 && sizeof(TwRelayEvent) == 24, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwRelayShared) == 48 && sizeof(TwRelayStanding) == 40, "raise TW_ABI_VERSION");
_Static_assert(sizeof(TwBoardQuery) == 104, "raise TW_ABI_VERSION");

#define RUN(test) RUN_AT(argv[1], test)
#define RUN_AT(gateway, test) (test(gateway), printf("ok %s\n", #test), fflush(stdout))

int main(int argc, char **argv) {
    CHECK(argc == 3);
    CHECK(tw_abi_version() == TW_ABI_VERSION);
    RUN(plays_beside_a_bot_and_resumes);
    RUN(a_restarted_game_reclaims_its_seat);
    RUN(a_leader_runs_a_room_that_a_friend_joins_by_code);
    RUN(a_team_keeps_a_secret_from_a_spectator);
    RUN(gets_the_steps_of_a_simulated_object);
    RUN(sends_inputs_and_runs_its_own_step);
    RUN(a_step_that_is_misused_loses_nothing);
    RUN(saves_data_and_logs_in_by_password);
    RUN(a_device_that_was_shut_out_signs_in_again);
    RUN(queues_and_is_seated_with_a_party);
    RUN_AT(argv[2], reads_a_past_season_in_pages_and_around_a_player);
    RUN_AT(argv[2], is_told_of_maintenance);
    RUN(null_pointers_are_errors);
    RUN(small_buffers_are_errors_that_lose_nothing);
    RUN(bad_text_and_arguments_are_errors);
    RUN(destroyed_handles_are_errors);
    RUN(a_broken_pipe_does_not_end_the_game);
    return 0;
}
