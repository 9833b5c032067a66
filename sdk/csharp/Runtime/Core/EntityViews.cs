#nullable enable
using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>Keeps one view, such as a game object or a node, for each entity that is drawn.</summary>
    public sealed class EntityViews<TView> : IDisposable where TView : class
    {
        readonly Session session;
        readonly Func<EntityLink, TView?> create;
        readonly Action<TView> destroy;
        readonly Dictionary<uint, (EntityLink Link, TView View)> views = new();

        /// <summary>Make it before the session's first update.</summary>
        /// <param name="session">Whose entities to show.</param>
        /// <param name="create">Makes a view, or gives null for an entity that needs none.</param>
        /// <param name="destroy">Removes one.</param>
        public EntityViews(Session session, Func<EntityLink, TView?> create, Action<TView> destroy)
        {
            (this.session, this.create, this.destroy) = (session, create, destroy);
            session.Room.EntityAppeared += Add;
            session.Room.EntityDisappeared += Remove;
            session.Room.EntityConfirmed += Rename;
            session.Room.EntityPlaced += Place;
        }

        /// <summary>The view of an entity, or null.</summary>
        public TView? this[uint id] => views.TryGetValue(id, out var shown) ? shown.View : null;

        /// <summary>Destroys every view, and makes no more.</summary>
        public void Dispose()
        {
            session.Room.EntityAppeared -= Add;
            session.Room.EntityDisappeared -= Remove;
            session.Room.EntityConfirmed -= Rename;
            session.Room.EntityPlaced -= Place;
            foreach (var shown in views.Values) destroy(shown.View);
            views.Clear();
        }

        void Add(uint id)
        {
            // After a long frame, an entity may have come and gone.
            if (views.ContainsKey(id) || !session.Room.TryGetEntity(id, out Entity entity)) return;
            var link = new EntityLink(session, entity);
            if (create(link) is TView view) views.Add(id, (link, view));
        }

        void Remove(uint id, bool destroyed)
        {
            if (views.Remove(id, out var shown)) destroy(shown.View);
        }

        void Rename(uint predicted, uint real)
        {
            if (!views.Remove(predicted, out var shown))
            {
                Add(real);
                return;
            }
            shown.Link.Id = real;
            views.Add(real, shown);
        }

        void Place(uint id, MoveRefusal refusal)
        {
            if (views.TryGetValue(id, out var shown)) shown.Link.Place();
        }
    }
}
