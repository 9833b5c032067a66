using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Text;

namespace Tickwire.Tests
{
    static class PlayTests
    {
        public static void PlaysBesideABotAndResumes()
        {
            using var game = Game.WithTheBot();
            using var witness = game.Beside = new Game(JoinRequest.Code(game.Room.Code));
            Session session = game.Session;
            uint seat = game.Seat, bot = session.Relay.Leader, own = game.Spawn();
            Check.Equal("Bot 1", game.Room.GetPlayerName(bot));
            Check.Equal(game.Client.LogInAsync().Done(), witness.Room.GetPlayerId(seat));
            var heard = new List<(uint, uint, string)>();
            var phases = new List<Phase>();
            session.Relay.Received += (sender, code, body) => heard.Add((sender, code, Encoding.UTF8.GetString(body)));
            session.PhaseChanged += phases.Add;

            game.Until(() => session.Status.IsOnUdp);
            PlayRound("before", 2);

            SessionStats before = session.Stats;
            session.CutConnection();
            Ping("during");
            game.Until(() => session.Stats.Resumes > before.Resumes && session.Stats.UdpBindings > before.UdpBindings);
            PlayRound("after", 0);
            Check.Equal(seat, game.Seat);
            Check.Equal("before during after", string.Join(" ", heard.Select(it => it.Item3)));

            session.Suspend();
            game.Until(() => phases.LastOrDefault() == Phase.Suspended);
            session.Resume();
            game.Until(() => phases.Last() == Phase.Playing);

            var endings = new List<EndReason>();
            session.Ended += (reason, _) => endings.Add(reason);
            session.LeaveAsync().Done();
            game.Until(() => !session.IsOpen && witness.PlayerOf(seat) == null);
            Check.Equal(EndReason.Left, endings.Single());

            void Ping(string text) => session.Relay.Emit(Game.Ping, Encoding.UTF8.GetBytes(text), Audience.Seat(bot));

            void PlayRound(string text, float x)
            {
                game.Until(() => Math.Abs((witness.PlayerOf(seat)?.Placement.Position.X ?? 9) - x) < 0.02, () => Walk(x));
                game.Until(() => game.PlayerOf(bot) != null);
                Vector3 start = game.PlayerOf(bot)!.Value.Placement.Position;
                game.Until(() => Vector3.Distance(start, game.PlayerOf(bot)!.Value.Placement.Position) > 1);
                Ping(text);
                game.Until(() => heard.Contains((bot, Game.Pong, text)));
            }

            void Walk(float to)
            {
                float x = game.PlayerOf(seat)!.Value.Placement.Position.X;
                float reach = 4 * Math.Min(session.Status.DeltaTime, 0.1f);
                game.Room.ReportMove(own, Placement.At(x + Math.Clamp(to - x, -reach, reach), 0));
            }
        }

        public static void AFrameAllocatesNothing()
        {
            using var game = Game.WithTheBot();
            (Session session, Room room, Relay relay) = (game.Session, game.Room, game.Session.Relay);
            var links = new List<EntityLink>();
            using var views = new EntityViews<EntityLink>(session, Keep, link => links.Remove(link));
            uint own = game.Spawn();
            byte[] body = { 1, 2, 3 };
            int frames = 0, answers = 0, followed = 0;
            long allocated = 0;
            relay.Received += (_, code, _) => answers += code == Game.Pong ? 1 : 0;

            // The first frames make views, and the delegates that the compiler keeps.
            Check.Until(() => answers > 0 && links.Count == 10 && game.Client.PollCredentials() == null, Frame);
            (frames, answers, followed, allocated) = (0, 0, 0, 0);
            Check.Until(() => frames >= 100 && answers >= 20, Frame);
            Check.Equal(0, allocated);
            Check.Equal(9 * frames, followed);
            Console.WriteLine($"   {allocated} bytes in {frames} frames, with {answers} events");

            EntityLink Keep(EntityLink link)
            {
                links.Add(link);
                return link;
            }

            void Frame()
            {
                long before = GC.GetAllocatedBytesForCurrentThread();
                session.Update();
                foreach (EntityLink link in links)
                {
                    followed += link.TryFollow(out _) ? 1 : 0;
                    link.Report(new Vector3(MathF.Sin(frames / 50f), 0, 0), Quaternion.Identity, 0.015f);
                }
                foreach (Entity entity in Game.Indexable(room.Entities)) room.GetEntityState(entity.Id);
                foreach (Player player in Game.Indexable(room.Players)) room.GetPlayerState(player.Seat);
                _ = (room.Shared.Length, relay.Shared.Length, room.DueTicks, session.Stats, room.TryPollStep(out _));
                if (frames++ % 2 == 0) relay.Emit(Game.Ping, body, Audience.Leader);
                else relay.SetState(own, body);
                session.Flush();
                allocated += GC.GetAllocatedBytesForCurrentThread() - before;
            }
        }

        public static void APredictionKeepsItsViewWhenItIsConfirmed()
        {
            using var game = new Game(JoinRequest.Private("relay"));
            var made = new List<EntityLink>();
            using var views = new EntityViews<List<EntityLink>>(game.Session, Make, _ => made.Clear());
            game.Session.SimulateLink(100, 0, 0);
            uint key = game.Session.Relay.Spawn("projectile", default);
            uint predicted = game.Room.Predict(key, "projectile", default, lifetime: 60);
            game.Until(() => views[predicted] != null);
            game.Until(() => made[0].TryGet(out Entity entity) && !entity.IsPredicted);
            Check.That(made.Count == 1 && made[0].Id != predicted && made[0].IsOwn, "one view, under the real id");

            game.Session.Relay.Despawn(made[0].Id);
            game.Until(() => made.Count == 0);

            List<EntityLink> Make(EntityLink link)
            {
                made.Add(link);
                return made;
            }
        }

        public static void ALeadersResultReachesTheHistory()
        {
            using var game = new Game(JoinRequest.Private("relay"));
            Relay relay = game.Session.Relay;
            MatchResult? result = null;
            game.Room.MatchEnded += ended => result = ended;
            game.Until(() => relay.IsLeader && game.Room.MatchId != null);
            // Longer than the buffer that it is first read into.
            byte[] shared = Enumerable.Range(0, 3000).Select(index => (byte)index).ToArray();
            relay.SetShared(shared);
            game.Until(() => relay.Shared.SequenceEqual(shared));

            relay.Finish(new[] { new Standing(game.Seat, 1, 12.5, "{\"hits\":3}") }, "{\"waves\":4}");
            game.Until(() => result != null && game.Client.ListMatchesAsync().Done().Items.Count > 0);
            foreach (MatchResult it in new[] { result!, game.Client.ListMatchesAsync().Done().Items[0] })
            {
                Check.Equal((result!.Id, "finished", true, 4), (it.Id, it.Ending, it.Unverified, it.Summary["waves"].Number));
                Check.Equal((1, 12.5, 3), (it.Players[0].Rank, it.Players[0].Score, it.Players[0].Stats["hits"].Number));
            }
        }

        public static void GetsTheStepsOfASimulatedObject()
        {
            using var game = new Game(JoinRequest.Private("wave"));
            var steps = new List<(StepAction Action, ulong Tick, int Bytes)>();
            game.Until(() => steps.Count(step => step.Action == StepAction.Live) >= 2, () =>
            {
                while (game.Room.TryPollStep(out SimulatedStep step)) steps.Add((step.Action, step.Tick, step.Bytes.Length));
            });
            Check.That(steps[0] is (StepAction.Spawn or StepAction.Restore, _, > 0), "parameters or a state first");
            ulong[] live = steps.Where(step => step.Action == StepAction.Live).Select(step => step.Tick).ToArray();
            Check.Equal(live[0] + 1, live[1]);
        }
    }
}
