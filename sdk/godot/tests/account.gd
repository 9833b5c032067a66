extends Suite
## Logins, saved data and parties.

const PASSWORD := "a long enough password"


func test_a_guest_is_the_same_player_after_their_login_is_read_from_disk():
	var client := new_client("returning")
	var id = ok(await client.log_in())
	client.free()
	await until(Process.is_quiet, "the profile closes")
	client = new_client("returning")
	equal(client.get_player_id(), id)
	equal(ok(await client.load_account()).player_id, id)
	var permissions := FileAccess.get_unix_permissions(_login_file(client))
	equal(permissions, FileAccess.UNIX_READ_OWNER | FileAccess.UNIX_WRITE_OWNER)


func test_the_next_scenes_client_is_the_same_player_even_in_mid_login():
	var first := new_client("scenes")
	first.log_in()
	first.free()
	var second := new_client("scenes")
	equal(second.get_instance_number(), 1)
	ok(await second.log_in())
	equal(new_client("scenes").get_player_id(), second.get_player_id())


func test_a_damaged_login_is_named_and_never_overwritten():
	var client := new_client("damaged")
	var path := _login_file(client)
	DirAccess.make_dir_recursive_absolute(path.get_base_dir())
	for content in ["", '{"player_id": "', "[1]"]:
		FileAccess.open(path, FileAccess.WRITE).store_string(content)
		var result: TickwireResult = await client.log_in()
		fails(result, "login_file")
		check("1.json" in result.message, "the message names the file")
		equal(FileAccess.get_file_as_string(path), content)


func test_a_login_goes_only_to_its_own_deployment():
	var client := new_client()
	var id = ok(await client.log_in())
	client.gateway = gateway.replace("127.0.0.1", "localhost")
	equal(client.get_player_id(), "")
	client.deployment = gateway + "/"
	await until(func(): return client.get_player_id() != "", "the first profile reopens")
	equal(client.get_player_id(), id)


func test_an_account_moves_to_another_device_and_logs_out():
	var phone := new_client()
	var id = ok(await phone.log_in())
	var player_name := "Zoë%d" % randi_range(0, 99999)
	ok(await phone.add_password(player_name, PASSWORD))
	var laptop := new_client()
	fails(await laptop.sign_in(player_name, "not the password"), "invalid_credentials")
	equal(ok(await laptop.sign_in(player_name, PASSWORD)), id)
	ok(await laptop.log_out())
	check(ok(await laptop.log_in()) != id, "a new guest follows a logout")
	fails(await laptop.sign_in(player_name, PASSWORD), "other_account")


func test_saved_data_comes_back_exactly():
	var client := new_client()
	var data := {"gold": 9007199254740993, "ratio": 0.1 + 0.2, "whole": 3.0, "bag": ["é", null]}
	var version = ok(await client.load_data()).version
	ok(await client.save_data(version, data))
	var loaded = ok(await client.load_data()).client
	for key in data:
		equal(loaded[key], data[key])
	var typed: Dictionary[StringName, int] = {&"gold": 1}
	fails(await client.save_data(version, typed), "version_conflict")


func test_data_that_json_would_change_is_refused():
	var client := new_client()
	var loop := {}
	loop.again = loop
	for data in [{"at": Vector2.ONE}, {1: "one"}, {"speed": INF}, loop]:
		fails(await client.save_data(0, data), "invalid_argument")
	loop.clear()


func test_a_save_survives_the_freeing_of_its_client():
	var client := new_client("saver")
	client.save_data(ok(await client.load_data()).version, {"level": 7})
	client.free()
	await until(Process.is_quiet, "the profile closes")
	equal(ok(await new_client("saver").load_data()).client, {"level": 7})


func test_failures_are_values_and_signals():
	var client := new_client()
	var failures := record(client.failed)
	fails(await client.join("no such mode"), "unknown_mode")
	fails(await client.join_code("ZZZZZZ"), "room_not_found")
	fails(await client.join("relay", {"teem": 1}), "invalid_argument")
	fails(await client.rejoin(), "seat_lost")
	equal(failures.size(), 4)
	fails(client.room.chat("anybody?"), "not_in_room")
	client.gateway = "not an address"
	fails(await client.log_in(), "invalid_argument")


func test_a_gateway_that_hangs_up_is_a_passing_failure():
	var server := TCPServer.new()
	server.listen(0, "127.0.0.1")
	var client := new_client()
	client.gateway = "http://127.0.0.1:%d" % server.get_local_port()
	var answers := record(client.log_in())
	await until(server.is_connection_available, "the client connects")
	server.take_connection().disconnect_from_host()
	await until(func(): return not answers.is_empty(), "the call fails")
	fails(answers[0][0], "unreachable")
	check(answers[0][0].temporary, "it may work later")


func test_calls_past_the_limit_are_refused_at_once():
	var client := new_client()
	ok(await client.log_in())
	for call in 256:
		client.log_in()
	fails(await client.log_in(), "backlogged")


func test_a_party_is_seated_together():
	var leader := new_client()
	var friend := new_client()
	var party = ok(await friend.join_party(ok(await leader.create_party()).code))
	equal(party.members.size(), 2)
	var queue := record(leader.queue_changed)
	var joined := record(leader.join("duel", {"party": true}))
	await until(func(): return not queue.is_empty(), "the leader waits")
	equal(leader.status, "queued")
	equal(queue[0][2], PackedStringArray([friend.get_player_id()]))
	ok(await friend.follow_party())
	await until(func(): return not joined.is_empty(), "the leader joins")
	equal(leader.room.code, friend.room.code)


func test_leaving_a_queue_answers_the_join():
	var client := new_client()
	var joined := record(client.join("duel"))
	await until(func(): return client.status == "queued", "it is queued")
	ok(await client.leave())
	fails(joined[0][0], "left")
	equal(client.status, "idle")


func test_lists_arrive_as_dictionaries():
	var client := new_client()
	var modes = ok(await client.list_modes()).modes
	check(modes.any(func(mode): return mode.name == "duel" and mode.max_players == 2), "duel")
	equal(ok(await client.list_matches()).items, [])
	equal(ok(await client.load_leaderboards("arena", {"limit": 3})).season, 1)
	ok(await client.join("relay", {"pings": ok(await client.measure_pings())}))
	await until(
		func(): return not ok(await client.list_rooms("relay")).items.is_empty(), "it is listed"
	)


func _login_file(client: TickwireClient) -> String:
	var deployment := gateway.uri_encode().replace(".", "%2E")
	return "user://tickwire/%s/%s/1.json" % [deployment, client.profile]
