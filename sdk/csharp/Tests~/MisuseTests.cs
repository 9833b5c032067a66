using System;
using System.Threading.Tasks;

namespace Tickwire.Tests
{
    static class MisuseTests
    {
        public static void BadArgumentsThrow()
        {
            using var game = new Game(JoinRequest.Private("relay"));
            uint own = game.Spawn();
            Check.Throws<ArgumentNullException>(() => new TickwireClient(null!).Dispose());
            Check.Throws<ArgumentNullException>(() => game.Client.JoinAsync(null!).Done());
            Check.Throws<ArgumentNullException>(() => game.Session.Relay.Spawn(null!, default));
            Check.Throws<ArgumentNullException>(() => game.Room.Chat(null!));
            Check.Throws<ArgumentException>(() => game.Room.Chat("half a pair: \ud83d"));
            Check.Throws<ArgumentException>(() => game.Room.Chat("cut\0short"));
            Check.Equal(ResultCode.InvalidArgument, Fails(() => game.Room.ReportMove(own, Placement.At(float.NaN, 0))));
            Check.Equal(ResultCode.NotOwned, Fails(() => game.Room.ReportMove(own + 1, default)));
            Check.That(!game.Room.TrySample(Span<Entity>.Empty, out int count) && count == 1, "the count that is needed");

            using var lost = new TickwireClient(Program.Gateway);
            var refusal = Check.Throws<TickwireException>(() => lost.JoinAsync(JoinRequest.Code("NOROOM")).Done());
            Check.Equal((EndReason.NotAdmitted, "room_not_found"), (refusal.EndReason, refusal.Code));
        }

        public static void UseAfterDisposeThrows()
        {
            var game = new Game(JoinRequest.Private("relay"));
            (TickwireClient client, Session session, Relay relay) = (game.Client, game.Session, game.Session.Relay);
            session.Room.ChatReceived += (_, _) => session.Dispose();
            session.Room.Chat("dispose of me in this handler");
            session.Flush();
            Check.Until(() => !session.IsOpen, () =>
            {
                session.Flush();
                session.Update();
            });
            Check.Throws<ObjectDisposedException>(session.Update);
            Check.Throws<ObjectDisposedException>(session.Flush);
            Check.Throws<ObjectDisposedException>(() => session.Room.ReportMove(1, default));
            Check.Throws<ObjectDisposedException>(() => relay.Emit(1));

            client.Dispose();
            client.Dispose();
            Check.Throws<ObjectDisposedException>(() => client.LogInAsync().Done());
            Check.Throws<ObjectDisposedException>(() => client.ExportCredentials());
            Check.Throws<ObjectDisposedException>(() => client.JoinAsync(JoinRequest.Mode("relay")).Done());

            // The leader goes nowhere, so only the disposal can end this join.
            using TickwireClient leader = new(Program.Gateway), member = new(Program.Gateway);
            member.JoinPartyAsync(leader.CreatePartyAsync().Done().Code).Done();
            Task joining = member.JoinAsync(JoinRequest.FollowParty());
            member.Dispose();
            Check.Throws<ObjectDisposedException>(() => joining.Done());
        }

        static ResultCode Fails(Action action) => Check.Throws<TickwireException>(action).Result;
    }
}
