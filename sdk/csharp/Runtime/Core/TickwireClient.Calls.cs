#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire
{
    // Calls to the gateway.
    public sealed unsafe partial class TickwireClient
    {
        delegate ResultCode Starter(TwClient* client, TwCall** call);

        /// <summary>Logs in now, and not at the first call that needs it. It gives the player's id.</summary>
        public Task<string> LogInAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_log_in, answer => answer["player_id"].ToString(), cancellation);

        /// <summary>
        /// Shows a credential for this player, after the code <c>sign_in_required</c> or <c>recent_login_required</c>.
        /// Then repeat the call that failed. Another player's fails with the code <c>other_account</c>.
        /// </summary>
        public Task<string> SignInAsync(Login login, CancellationToken cancellation = default)
        {
            if (login == null) throw new ArgumentNullException(nameof(login));
            return Call(
                (client, call) => login.Lend(shown => Native.tw_client_sign_in(client, shown, call)),
                answer => answer["player_id"].ToString(),
                cancellation);
        }

        /// <summary>The account's <c>name</c>, <c>identities</c> and <c>ratings</c>.</summary>
        public Task<Json> GetProfileAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_profile, cancellation);

        /// <summary>Gives a guest a name and password, so that the account survives the loss of this device.</summary>
        public Task AddPasswordAsync(string name, string password, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* nameText = Utf8.Encode(name, nameof(name)))
                fixed (byte* passwordText = Utf8.Encode(password, nameof(password)))
                    return Native.tw_client_add_password(client, nameText, passwordText, call);
            }, cancellation);

        /// <summary>Lets the holder of this identity provider's JWT log in to the account.</summary>
        public Task AddProviderAsync(string token, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* tokenText = Utf8.Encode(token, nameof(token)))
                    return Native.tw_client_add_provider(client, tokenText, call);
            }, cancellation);

        /// <summary>Lets this device log in to the account by itself, or lets it back in after it was shut out.</summary>
        public Task AddDeviceAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_add_device, cancellation);

        /// <summary>Removes a way in, such as a lost phone, by its <c>id</c> among the profile's identities.</summary>
        public Task RemoveIdentityAsync(string id, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* idText = Utf8.Encode(id, nameof(id)))
                    return Native.tw_client_remove_identity(client, idText, call);
            }, cancellation);

        /// <summary>Changes the password, which ends every login and its session, and shuts out other devices.</summary>
        public Task ChangePasswordAsync(string current, string replacement, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* currentText = Utf8.Encode(current, nameof(current)))
                fixed (byte* replacementText = Utf8.Encode(replacement, nameof(replacement)))
                    return Native.tw_client_change_password(client, currentText, replacementText, call);
            }, cancellation);

        /// <summary>Ends the login. A guest who has added no other identity cannot come back.</summary>
        public Task LogOutAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_log_out, cancellation);

        /// <summary>All that is stored about the account, as the text of a JSON object for the player to keep.</summary>
        public Task<string> ExportAccountAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_export_account, answer => answer.ToString(), cancellation);

        /// <summary>Deletes the account and all that is stored about it.</summary>
        public Task DeleteAccountAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_delete_account, cancellation);

        /// <summary>Both parts of the player's saved data.</summary>
        public Task<SavedData> LoadDataAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_saved_data, answer => new SavedData(answer), cancellation);

        /// <summary>Replaces the client's part with a JSON object, or fails with the code <c>version_conflict</c>.</summary>
        public Task<SavedData> SaveDataAsync(ulong version, string json, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* jsonText = Utf8.Encode(json, nameof(json)))
                    return Native.tw_client_save_data(client, version, jsonText, call);
            }, answer => new SavedData(answer), cancellation);

        /// <summary>The player's matches, newest first.</summary>
        public Task<Page<MatchResult>> ListMatchesAsync(
            string? cursor = null, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* cursorText = Utf8.Optional(cursor, nameof(cursor)))
                    return Native.tw_client_matches(client, cursorText, call);
            }, answer => new Page<MatchResult>(answer, match => new MatchResult(match)), cancellation);

        /// <summary>One of a mode's boards, or each: <c>boards</c> is a list of <c>name</c> and <c>entries</c>.</summary>
        public Task<Json> GetLeaderboardsAsync(
            string mode, string? board = null, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* modeText = Utf8.Encode(mode, nameof(mode)))
                fixed (byte* boardText = Utf8.Optional(board, nameof(board)))
                    return Native.tw_client_leaderboards(client, modeText, boardText, call);
            }, cancellation);

        /// <summary>Any page of any season's boards, or the entries around a player. It needs no login.</summary>
        public Task<Leaderboards> QueryLeaderboardsAsync(BoardQuery query, CancellationToken cancellation = default)
        {
            if (query == null) throw new ArgumentNullException(nameof(query));
            return Call(query.Start, answer => new Leaderboards(answer), cancellation);
        }

        /// <summary>The <c>modes</c> and <c>regions</c> that the fleet offers now. It needs no login.</summary>
        public Task<Json> GetCatalogAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_catalog, cancellation);

        /// <summary>The milliseconds to each region, for <see cref="JoinRequest.Pings"/>.</summary>
        public Task<Json> MeasurePingsAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_measure_pings, cancellation);

        /// <summary>Public rooms that take players, of one mode or of all.</summary>
        public Task<Page<OpenRoom>> ListRoomsAsync(
            string? mode = null, string? cursor = null, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* modeText = Utf8.Optional(mode, nameof(mode)))
                fixed (byte* cursorText = Utf8.Optional(cursor, nameof(cursor)))
                    return Native.tw_client_open_rooms(client, modeText, cursorText, call);
            }, answer => new Page<OpenRoom>(answer, room => new OpenRoom(room)), cancellation);

        /// <summary>Makes a party that this player leads, or gives the one that they are in.</summary>
        public Task<Party> CreatePartyAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_create_party, answer => new Party(answer), cancellation);

        /// <summary>Joins the party with this code, and leaves any other.</summary>
        public Task<Party> JoinPartyAsync(string code, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* codeText = Utf8.Encode(code, nameof(code)))
                    return Native.tw_client_join_party(client, codeText, call);
            }, answer => new Party(answer), cancellation);

        /// <summary>The player's party. Without one it fails with the code <c>party_not_found</c>.</summary>
        public Task<Party> GetPartyAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_party, answer => new Party(answer), cancellation);

        /// <summary>Leaves the party.</summary>
        public Task LeavePartyAsync(CancellationToken cancellation = default) =>
            Call(Native.tw_client_leave_party, cancellation);

        /// <summary>Removes a member from the party that this player leads.</summary>
        public Task RemoveFromPartyAsync(string playerId, CancellationToken cancellation = default) =>
            Call((client, call) =>
            {
                fixed (byte* playerIdText = Utf8.Encode(playerId, nameof(playerId)))
                    return Native.tw_client_remove_from_party(client, playerIdText, call);
            }, cancellation);

        Task<Json> Call(Starter start, CancellationToken cancellation) => Call(start, answer => answer, cancellation);

        Task<T> Call<T>(Starter start, Func<Json, T> read, CancellationToken cancellation)
        {
            if (cancellation.IsCancellationRequested) return Task.FromCanceled<T>(cancellation);
            TwCall* call;
            start(handle.AsClient, &call).Check();
            return Polling.Answer(Adopt(new Handle(call)), read, cancellation);
        }
    }
}
