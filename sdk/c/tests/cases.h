// Each case takes the address of a gateway that serves sdk/test-modes.toml, with one bot in its `relay` room.

#ifndef CASES_H
#define CASES_H

void plays_beside_a_bot_and_resumes(const char *gateway);
void a_restarted_game_reclaims_its_seat(const char *gateway);
void a_leader_runs_a_room_that_a_friend_joins_by_code(const char *gateway);
void a_team_keeps_a_secret_from_a_spectator(const char *gateway);
void gets_the_steps_of_a_simulated_object(const char *gateway);

void sends_inputs_and_runs_its_own_step(const char *gateway);
void a_step_that_is_misused_loses_nothing(const char *gateway);

void saves_data_and_logs_in_by_password(const char *gateway);
void a_device_that_was_shut_out_signs_in_again(const char *gateway);
void queues_and_is_seated_with_a_party(const char *gateway);

// For these, three bots have scores in the first season, the second has begun, and the game is closed for maintenance.
void reads_a_past_season_in_pages_and_around_a_player(const char *gateway);
void is_told_of_maintenance(const char *gateway);

void null_pointers_are_errors(const char *gateway);
void small_buffers_are_errors_that_lose_nothing(const char *gateway);
void bad_text_and_arguments_are_errors(const char *gateway);
void destroyed_handles_are_errors(const char *gateway);

void a_broken_pipe_does_not_end_the_game(const char *gateway);

#endif
