using System;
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

        public static void APartyIsSeatedTogether()
        {
            using TickwireClient leader = new(Program.Gateway), member = new(Program.Gateway);
            Party party = member.JoinPartyAsync(leader.CreatePartyAsync().Done().Code).Done();
            Check.Equal((leader.PlayerId, 2), (party.Leader, party.Members.Count));
            JoinRequest request = JoinRequest.Mode("duel");
            request.WithParty = true;
            Session[] sessions = Task.WhenAll(leader.JoinAsync(request), member.JoinAsync(JoinRequest.FollowParty())).Done();
            Check.Equal(sessions[0].Room.Id, sessions[1].Room.Id);
            foreach (Session session in sessions) session.LeaveAsync().Done();
        }
    }
}
