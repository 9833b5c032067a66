using System;
using System.Globalization;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwire.Tests
{
    static class GatewayTests
    {
        public static void SavedDataFollowsTheCredentials()
        {
            string credentials;
            using (var first = new TickwireClient(Program.Gateway))
            {
                ulong version = first.LoadDataAsync().Done().Version;
                first.SaveDataAsync(version, "{\"hero\":\"Zoë\"}").Done();
                var conflict = Check.Throws<TickwireException>(() => first.SaveDataAsync(version, "{}").Done());
                Check.Equal((ResultCode.Refused, "version_conflict"), (conflict.Result, conflict.Code));
                credentials = first.ExportCredentials();
            }
            using var second = new TickwireClient(Program.Gateway, Login.Restore(credentials));
            Check.Equal("Zoë", second.LoadDataAsync().Done().Client["hero"].Text);
            Check.That(second.ExportAccountAsync().Done().Contains("{\"hero\":\"Zoë\"}"), "the data in an export");
        }

        public static void SavedNumbersComeBackExactly()
        {
            var random = new Random(7);
            double[] doubles = Enumerable.Range(0, 200).Select(_ => (random.NextDouble() - 0.5) / random.NextDouble()).ToArray();
            string list = string.Join(",", doubles.Select(it => it.ToString("G17", CultureInfo.InvariantCulture)));
            using var client = new TickwireClient(Program.Gateway);
            client.SaveDataAsync(0, $"{{\"doubles\":[{list}],\"gold\":{long.MaxValue - 1}}}").Done();
            Json saved = client.LoadDataAsync().Done().Client;
            Check.Equal(long.MaxValue - 1, saved["gold"].WholeNumber);
            Check.That(saved["doubles"].ToList(it => it.Number!.Value).SequenceEqual(doubles), "the same doubles");
        }

        public static void AnUnlinkedDeviceIsToldToSignInAndIsNoNewGuest()
        {
            using var phone = new TickwireClient(Program.Gateway);
            phone.AddPasswordAsync("hejlsberg", "a long password").Done();
            Login password = Login.Password("hejlsberg", "a long password");
            using var laptop = new TickwireClient(Program.Gateway, password);
            Json identities = laptop.GetProfileAsync().Done()["identities"];
            Json device = identities.ToList(it => it).Single(it => it["kind"].Text == "device");
            laptop.RemoveIdentityAsync(device["id"].ToString()).Done();

            using var restarted = new TickwireClient(Program.Gateway, Login.Restore(phone.ExportCredentials()));
            var shutOut = Check.Throws<TickwireException>(() => restarted.JoinAsync(JoinRequest.Private("relay")).Done());
            Check.Equal("sign_in_required", shutOut.Code);
            Check.Equal(laptop.PlayerId, restarted.SignInAsync(password).Done());
            restarted.AddDeviceAsync().Done();
            Session session = restarted.JoinAsync(JoinRequest.Private("relay")).Done();
            session.Update();
            Check.That(session.Room.Players.ToArray()[0].NameIsRegistered, "a registered name");
            session.LeaveAsync().Done();
        }

        public static void CancellingAJoinGivesUpThePlaceInTheQueue()
        {
            // If the first were still queued, the second would be matched with them.
            using TickwireClient first = new(Program.Gateway), second = new(Program.Gateway);
            foreach (TickwireClient client in new[] { first, second })
            {
                using var cancellation = new CancellationTokenSource();
                var queued = new TaskCompletionSource<ulong>();
                var queue = new Progress<SessionStatus>(status => queued.TrySetResult(status.QueuePosition));
                Task joining = client.JoinAsync(JoinRequest.Mode("duel"), queue, cancellation.Token);
                Check.Equal(1ul, queued.Task.Done());
                cancellation.Cancel();
                Check.Throws<OperationCanceledException>(() => joining.Done());
            }
        }

        public static void APastSeasonIsReadInPagesAndAroundAPlayer()
        {
            using var client = new TickwireClient(Program.ClosedGateway);
            Leaderboards Read(BoardQuery query) => client.QueryLeaderboardsAsync(query).Done();
            Leaderboards current = Read(new BoardQuery("horde"));
            Check.Equal((2u, 0), (current.Season, current.Boards[0].Entries.Count));

            Leaderboard top = Read(new BoardQuery("horde") { Board = "score", Season = 1, Limit = 2 }).Boards[0];
            Leaderboard rest = Read(new BoardQuery("horde") { Cursor = top.NextCursor }).Boards[0];
            Check.Equal((2, 1, 1), (top.Entries.Count, top.Entries[0].Rank, rest.Entries.Count));
            Check.That(rest.NextCursor == null, "no page after the last");
            string last = rest.Entries[0].PlayerId;
            Leaderboard near = Read(new BoardQuery("horde") { Around = last, Season = 1, Limit = 2 }).Boards[0];
            Check.Equal((top.Entries[1].PlayerId, last), (near.Entries[0].PlayerId, near.Entries[1].PlayerId));
        }

        public static void AJoinIsToldOfMaintenance()
        {
            using var client = new TickwireClient(Program.ClosedGateway);
            var closed = Check.Throws<TickwireException>(() => client.JoinAsync(JoinRequest.Mode("horde")).Done());
            Check.Equal((EndReason.Maintenance, "maintenance"), (closed.EndReason, closed.Code));
            Check.Equal("closed for maintenance: Back at noon", closed.Message);
        }

        public static void APartyIsSeatedTogether()
        {
            using TickwireClient leader = new(Program.Gateway), member = new(Program.Gateway);
            Party party = member.JoinPartyAsync(leader.CreatePartyAsync().Done().Code).Done();
            Check.Equal((leader.PlayerId, 2), (party.Leader, party.Members.Count));
            JoinRequest request = JoinRequest.Mode("duel");
            request.WithParty = true;
            var missing = new TaskCompletionSource<string>();
            var queue = new Progress<SessionStatus>(status =>
            {
                if (status.WaitingFor.Count > 0) missing.TrySetResult(status.WaitingFor[0]);
            });
            Task<Session> leading = leader.JoinAsync(request, queue);
            Check.Equal(member.PlayerId, missing.Task.Done());
            Session[] sessions = Task.WhenAll(leading, member.JoinAsync(JoinRequest.FollowParty())).Done();
            Check.Equal(sessions[0].Room.Id, sessions[1].Room.Id);
            foreach (Session session in sessions) session.LeaveAsync().Done();

            leader.RemoveFromPartyAsync(member.PlayerId!).Done();
            Check.Equal(member.PlayerId, leader.GetPartyAsync().Done().Removed.Single());
        }
    }
}
