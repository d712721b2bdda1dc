export const keptStories = () => [];
